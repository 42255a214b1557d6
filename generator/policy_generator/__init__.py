"""Turns a policy and a tool spec into scenarios. Internal to Policy Studio: it exports nothing."""
