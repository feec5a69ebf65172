"""What the server keeps: tokens and the webhook outbox."""
