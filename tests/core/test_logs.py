import json
import subprocess
import sys

PROGRAM = """
import logging
from adrwatch.core.logs import configure_logging
configure_logging("debug")
text = "zq" + "private"
try:
    {}[text]
except KeyError:
    logging.getLogger("library").exception("Caught")
    int(text)
"""


def test_traceback_omits_the_exception_message():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.returncode == 1
    assert all(part in result.stderr for part in ("KeyError", "ValueError", "line 10"))
    assert "zqprivate" not in result.stderr


def test_json_log_omits_the_exception_message():
    program = PROGRAM.replace('"debug"', '"debug", "json"')
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    caught, fatal = map(json.loads, result.stderr.splitlines())
    assert (caught["level"], caught["logger"], caught["message"]) == ("error", "library", "Caught")
    assert fatal["exception"].endswith("ValueError")
    assert "zqprivate" not in result.stderr


def test_fatal_error_is_logged_as_json(adrwatch):
    adrwatch.env["ADRWATCH_LOG_FORMAT"] = "json"
    line = json.loads(adrwatch("collect", status=2).stderr)
    assert line["level"] == "critical" and "give --broker" in line["message"]
