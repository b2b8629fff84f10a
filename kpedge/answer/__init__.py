"""One question, in five stages: understand, retrieve, plan, write, check. pipeline.py is the top."""
