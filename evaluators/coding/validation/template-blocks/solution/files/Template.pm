package Template;
use strict;
use warnings;

sub fill {
    my ($text, $values) = @_;
    my ($filled, @open) = ('');
    for my $part (split /(\{\{[^{}]*\}\})/, $text) {
        if ($part =~ /^\{\{#if (\w+)\}\}$/) {
            push @open, length($values->{$1} // '') > 0;
        } elsif ($part eq '{{else}}') {
            return undef unless @open;
            $open[-1] = !$open[-1];
        } elsif ($part eq '{{/if}}') {
            return undef unless @open;
            pop @open;
        } elsif (!grep { !$_ } @open) {
            $filled .= $part =~ /^\{\{(\w+)\}\}$/ ? $values->{$1} // '' : $part;
        }
    }
    return @open ? undef : $filled;
}

1;
