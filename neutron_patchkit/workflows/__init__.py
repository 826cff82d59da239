"""One module per job. Each public function returns a frozen dataclass, prints nothing and never exits."""
