"""Apache Kafka as one KRaft node on loopback. Maven fetches it once, into the user's cache."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from support.certificates import create_certificate
from support.system import find_free_port, is_listening, skip_missing, wait_until

VERSION = "4.1.0"
USER, PASSWORD = "adrwatch", "zqsecret-of-kafka"

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>adrwatch</groupId><artifactId>test-broker</artifactId><version>0</version>
  <dependencies><dependency>
    <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
    <version>{VERSION}</version>
  </dependency></dependencies>
</project>"""


class KafkaServer:
    """Keeps its address and data across `stop` and `start`.

    `secure_address` requires TLS, `certificate` as the client's too, and SASL by PLAIN or SCRAM.
    """

    def __init__(self, directory, properties=None):
        if not shutil.which("java"):
            skip_missing("Kafka needs Java 17 or later")
        self.port, controller = find_free_port(), find_free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.secure_address = f"127.0.0.1:{find_free_port()}"
        self.certificate = create_certificate(directory / "kafka.pem")
        self._java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java += ["-cp", f"{_fetch_jars()}/*"]
        self._log = directory / "kafka.log"
        self._config = directory / "server.properties"
        secure, security = "listener.name.sasl_ssl", "org.apache.kafka.common.security"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{controller},"
            f"SASL_SSL://{self.secure_address}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
            "SASL_SSL:SASL_SSL",
            f"{secure}.ssl.keystore.type": "PEM",
            f"{secure}.ssl.keystore.location": self.certificate,
            f"{secure}.ssl.truststore.type": "PEM",
            f"{secure}.ssl.truststore.location": self.certificate,
            f"{secure}.ssl.client.auth": "required",
            f"{secure}.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            f"{secure}.plain.sasl.jaas.config": f"{security}.plain.PlainLoginModule required "
            f'user_{USER}="{PASSWORD}";',
            f"{secure}.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule "
            "required;",
            "log.dirs": directory / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 2**21,
            **(properties or {}),
        }
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        tool = ["kafka.tools.StorageTool", "format", "-t", "YWRyd2F0Y2gtdGVzdC0wMQ"]
        tool += ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"]
        subprocess.run([*self._java, *tool, "-c", self._config], check=True, capture_output=True)

    def start(self):
        with self._log.open("ab") as log:
            command = [*self._java, "kafka.Kafka", self._config]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(lambda: is_listening(self.port) or self._process.poll() is not None, "Kafka")
        assert self._process.poll() is None, self._log.read_text()

    def stop(self):
        self._process.kill()
        self._process.wait()


def _fetch_jars():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "adrwatch"
    jars = cache / f"kafka-{VERSION}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "kafka.lock"):  # both pytest workers may need the jars at once
        if jars.exists():
            return jars
        if not shutil.which("mvn"):
            skip_missing("Fetching Kafka needs Maven")
        with tempfile.TemporaryDirectory(dir=cache) as project:
            Path(project, "pom.xml").write_text(POM)
            command = ["mvn", "-q", "-B", "dependency:copy-dependencies"]
            fetch = subprocess.run(command, cwd=project, capture_output=True, text=True)
            if fetch.returncode:
                skip_missing(f"Maven could not fetch Kafka: {fetch.stdout[-500:]}")
            Path(project, "target/dependency").rename(jars)
    return jars
