"""The result cache, which must never be wrong. docs/smoke.md says what it notices."""
