use strict;
use warnings;
use lib '.';
use Clock;

my %times;
while (<STDIN>) {
    my ($user, $day, $time) = split;
    push @{ $times{$user} }, Clock::minutes($day, $time) if $user;
}
for my $user (sort keys %times) {
    my ($visits, $last) = (0);
    for my $now (sort @{ $times{$user} }) {
        $visits++ if !defined $last or $now - $last > 30;
        $last = $now;
    }
    print "$user $visits\n";
}
