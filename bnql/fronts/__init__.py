"""Opening a session, the command, the prompt, the notebook and scikit-learn."""
