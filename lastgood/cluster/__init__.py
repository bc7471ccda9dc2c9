"""Several hosts: PostgreSQL holds the ledger, and Procrastinate the queue."""
