"""Runs a harness inside a sandbox. docs/protocol.md describes what it says to the host.

The harness shares these processes and could subvert any of this, so the host trusts none of it.
The runner's job is to keep honest harnesses' tasks apart.
"""
