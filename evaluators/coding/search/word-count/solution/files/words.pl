use strict;
use warnings;

my %count;
while (my $line = <STDIN>) {
    $count{ lc $_ }++ for $line =~ /([A-Za-z]+(?:'[A-Za-z]+)*)/g;
}
for my $word (sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count) {
    print "$word $count{$word}\n";
}
