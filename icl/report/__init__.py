"""Tables, figures and pages, as pure functions of run records."""
