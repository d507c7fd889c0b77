sums() {
    local -A sum
    while IFS=, read -r category cents; do
        [[ -n $category ]] && sum[$category]=$((${sum[$category]:-0} + cents))
    done < "$1"
    for category in "${!sum[@]}"; do echo "$category ${sum[$category]}"; done
}
