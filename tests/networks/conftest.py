import pytest


@pytest.fixture
def get_error_message(cli, tmp_path):
    """A function that runs a command and returns its one-line error. The command must fail and write nothing."""

    def run_failing_command(*arguments, output=True):
        output_directory = tmp_path / "rejected"
        result = cli(*arguments, *(["-o", output_directory] if output else []))
        assert result.exit_code == 1, result.output
        assert not result.stdout
        assert not output_directory.exists()
        (line,) = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]
        return line

    return run_failing_command
