"""HTTP, TLS and retries."""
