"""One package for each command: its algorithm, public function, result, CLI options and views."""
