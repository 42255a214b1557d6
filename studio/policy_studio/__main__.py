from policy_studio.cli import main

main()
