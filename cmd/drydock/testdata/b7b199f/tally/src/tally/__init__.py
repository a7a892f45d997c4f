def count(items):
    return len(items) + 1
