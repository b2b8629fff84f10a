"""One question: plan the prompt, restore or read its bank, and generate the answer."""
