"""The embedding task: its data, methods and evaluation."""
