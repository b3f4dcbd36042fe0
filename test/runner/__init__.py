"""What conftest.py needs to build, find and run the tests."""
