package Clock;
use strict;
use warnings;

my @LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31);

sub is_leap { my $year = shift; $year % 4 == 0 && ($year % 100 != 0 || $year % 400 == 0) }

# Since the start of 2020.
sub minutes {
    my ($year, $month, $day, $hour, $minute) = "@_" =~ /\d+/g;
    my $days = $day - 1;
    $days += is_leap($_) ? 366 : 365 for 2020 .. $year - 1;
    $days += $LENGTHS[$_] for 0 .. $month - 2;
    $days++ if is_leap($year) && $month >= 2;
    return ($days * 24 + $hour) * 60 + $minute;
}

1;
