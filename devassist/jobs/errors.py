"""The job service's one error."""

STILL_GOING = "The run is still going."


class Refusal(Exception):
    """A request that was not carried out. `reason` is for a program, and `detail` for a person."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason, self.detail = reason, detail
