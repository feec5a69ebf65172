import copy

import pytest

from advice_ledger import track_record
from tests.support.shared import check_vector, vectors


@pytest.mark.parametrize("case", vectors("track-record"))
def test_reference_vectors_pass_and_leave_their_input_alone(case):
    before = copy.deepcopy(case["input"])

    check_vector(getattr(track_record, case["call"]), case)

    assert case["input"] == before
