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
    my ($ini, $section, $key, %open) = @_;
    die "cycle\n" if $open{"$section:$key"}++;
    my $text = $ini->{$section}{$key} // die "missing: $section:$key\n";
    $text =~ s{\$\$|\$\{(?:([^:\}]+):)?(\w+)\}}{
        defined $2 ? value($ini, $1 // $section, "$2", %open) : '$'
    }ge;
    return $text;
}

1;
