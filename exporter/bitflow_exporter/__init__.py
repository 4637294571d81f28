"""Training, quantising and scoring BitFlow models in torch."""
