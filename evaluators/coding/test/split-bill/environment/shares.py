def divide(cents, weights):
    parts = [divmod(cents * weight, sum(weights)) for weight in weights]
    shares = [share for share, _ in parts]
    by_loss = sorted(((loss, place) for place, (_, loss) in enumerate(parts)), reverse=True)
    for _, place in by_loss[: cents - sum(shares)]:
        shares[place] += 1
    return shares
