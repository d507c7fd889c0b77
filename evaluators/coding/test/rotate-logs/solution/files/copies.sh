rotate() {
    for copy in "$1".*; do
        number=${copy#"$1".}
        if [[ $number =~ ^[0-9]+$ ]] && ((10#$number >= $2)); then rm -- "$copy"; fi
    done
    for ((number = $2 - 1; number > 0; number--)); do
        if [[ -e $1.$number ]]; then mv -- "$1.$number" "$1.$((number + 1))"; fi
    done
    mv -- "$1" "$1.1"
    : > "$1"
}
