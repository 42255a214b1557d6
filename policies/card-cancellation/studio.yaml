system:
  name: card-desk
  callable: card_agent:talk_v1
  simulated_user:
    max_turns: 5
  versions:
    v1: {callable: card_agent:talk_v1}
    v2: {callable: card_agent:talk_v2}

# Every role uses the local model until you name another:
#
# models:
#   big: {provider: openai, model: gpt-6.1-sol}
# generator: big
# judge: big
