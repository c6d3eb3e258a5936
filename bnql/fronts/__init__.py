"""The command, the prompt, the notebook and scikit-learn."""
