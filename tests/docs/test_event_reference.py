from docs.event_reference import PAGE, reference


def test_the_event_reference_is_up_to_date():
    assert PAGE.read_text() == reference(), "run `make event-reference`"
