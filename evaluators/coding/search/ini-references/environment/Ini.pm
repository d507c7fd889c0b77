package Ini;
use strict;
use warnings;

sub load {
    open my $in, '<', shift or die "cannot read\n";
    my (%ini, $section);
    while (<$in>) {
        if    (/^\[(.+)\]/)               { $section = $1 }
        elsif (/^(\w+)\s*=\s*(.*?)\s*$/) { $ini{$section}{$1} = $2 }
    }
    return \%ini;
}

sub value {
    my ($ini, $section, $key) = @_;
    return $ini->{$section}{$key} // die "missing: $section:$key\n";
}

1;
