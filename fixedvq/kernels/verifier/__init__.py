"""The verifier: attempts, enrolment and the decision."""
