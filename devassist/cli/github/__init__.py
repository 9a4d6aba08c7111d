"""The GitHub Action: `devassist fix`, told in the runner's terms."""
