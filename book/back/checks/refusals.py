"""What the package says when it refuses a request."""


def refusal(call, *arguments):
    """The message of the ValueError that the call must raise."""
    try:
        call(*arguments)
    except ValueError as error:
        return str(error)
    raise AssertionError("the request was not refused")


def show_refusal(call, *arguments):
    """Print the memory that the call asks for, without what this machine has."""
    need, _ = refusal(call, *arguments).split(" of memory")
    print(need)
