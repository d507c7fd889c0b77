def divide(cents, weights):
    if cents < 0:
        return [-share for share in divide(-cents, weights)]
    parts = [divmod(cents * weight, sum(weights)) for weight in weights]
    shares = [share for share, _ in parts]
    by_loss = sorted((-loss, place) for place, (_, loss) in enumerate(parts))
    for _, place in by_loss[: cents - sum(shares)]:
        shares[place] += 1
    return shares
