system:
  name: gym-desk
  callable: agent:talk
  simulated_user:
    max_turns: 6
