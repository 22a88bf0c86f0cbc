"""`make check-renewal`: certificates with a life of a minute. test_join.py has the same with a shorter one."""
from joining import outlive_certificates
from ports import free_address


def test_certificates_of_a_minute_are_renewed_without_dropping_a_lease(bench):
    outlive_certificates(bench, 60, free_address())
