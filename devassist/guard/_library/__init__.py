"""`Guard`: caps, breakers and verifiers around anyone's agent. The core never imports it."""
