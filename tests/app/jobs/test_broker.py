import pytest
from kombu.exceptions import OperationalError

from skulens.jobs import broker
from skulens.jobs.broker import Dispatcher
from skulens.jobs.claims import claim_job
from skulens.registry.loader import request_export
from tests.support.servers import redis_server


def test_a_waiting_job_has_one_message_however_redis_fares(db, tmp_path, monkeypatch):
    monkeypatch.setattr(broker, "_RESEND_SECONDS", 0)
    with redis_server(tmp_path) as redis:
        dispatcher = Dispatcher(db, redis.url)

        def messages():
            for _ in range(3):
                dispatcher.send_waiting_jobs()
            return redis.client.llen("cpu")

        request_export(db, "a")
        assert messages() == 1
        redis.client.flushall()
        assert messages() == 1
        redis.stop()
        request_export(db, "b")
        with pytest.raises(OperationalError):
            dispatcher.send_waiting_jobs()
        redis.start()
        assert messages() == 2
        redis.client.flushall()
        assert (bool(claim_job(db, 1)), bool(claim_job(db, 1)), claim_job(db, 99)) == (True, False, None)
        assert messages() == 1
        redis.client.lpush("cpu", *["a message that no worker read"] * 2_000)
        assert messages() == 1
