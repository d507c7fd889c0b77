use strict;
use warnings;

my %count;
while (my $line = <STDIN>) {
    $count{$_}++ for $line =~ /([A-Za-z]+)/g;
}
for my $word (sort { $count{$b} cmp $count{$a} } keys %count) {
    print "$word $count{$word}\n";
}
