from support.system import find_free_port, wait_until


def test_daemon_retries_an_unavailable_broker_and_stops_on_sigterm(adrwatch):
    daemon = adrwatch.start("run", "--broker", f"127.0.0.1:{find_free_port()}")
    daemon.wait_until_unready("broker")
    wait_until(lambda: "Trying again" in daemon.log.read_text(), "a retry")
    assert daemon.get("/healthz")[0] == 200
    assert daemon.stop() == 0
