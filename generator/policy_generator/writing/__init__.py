"""From a playbook to scenarios: choosing cases, dressing them, their items, verification."""
