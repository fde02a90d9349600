from threadpoolctl import threadpool_info, threadpool_limits

from fleetmodel.threads import single_threaded


def threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_users_setting_returns_when_the_last_caller_leaves():
    with threadpool_limits(2):
        with single_threaded:
            with single_threaded:
                assert threads() == {1}
            assert threads() == {1}
        assert threads() == {2}
