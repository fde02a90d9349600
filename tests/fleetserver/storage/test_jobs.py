from concurrent.futures import ThreadPoolExecutor

from fleetserver.storage import fleets, jobs


def enqueue(database, kind="refit"):
    with database.write() as db:
        return jobs.enqueue(db, fleets.get(db, "carts", lock=True), kind, "a test")


def take(database, lease=60):
    with database.write() as db:
        job = jobs.available(db, "refit")
        return job and jobs.take(db, job, lease)


def test_many_ask_and_many_take_but_it_runs_once(database, fleet):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(enqueue, [database] * 6))) == 1
        assert len([job for job in pool.map(take, [database] * 6) if job]) == 1


def test_a_fleets_next_job_waits_for_its_last(database, fleet):
    enqueue(database)
    first, second = take(database), enqueue(database)
    assert second != first.id
    assert take(database) is None
    with database.write() as db:
        jobs.fail(db, first, "no luck")
    assert take(database).id == second


def test_a_job_is_taken_over_and_its_old_holder_is_not_heard(database, fleet):
    enqueue(database)
    old, new = take(database, lease=-1), take(database)
    assert (new.id, new.attempts) == (old.id, 2)
    with database.write() as db:
        assert not jobs.renew(db, old, 60, 0.5)
        assert not jobs.succeed(db, old, "too late")
        assert jobs.succeed(db, new, "done")
        assert jobs.describe(db, new.id).outcome == "done"


def test_old_jobs_are_forgotten(database, fleet, monkeypatch):
    monkeypatch.setattr(jobs, "KEPT", 3)
    for _ in range(6):
        last, job = enqueue(database), take(database)
        with database.write() as db:
            jobs.succeed(db, job, "done")
    with database.read() as db:
        assert [job.job for job in jobs.page(db, None, None, None, 0, 100).items] == [last, last - 1, last - 2]
