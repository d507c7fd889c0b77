# A harness that is not Python: it lists the labels, and reads one from the reply.
# It speaks JSON lines on stdin and stdout; see docs/protocol.md.
use strict;
use warnings;
use JSON::PP;

$| = 1;
my $json = JSON::PP->new->utf8->canonical;
sub receive { $json->decode(scalar <STDIN>) }
sub tell_host { print $json->encode({@_}), "\n" }

my $hello = receive();
die "protocol $hello->{version} is not known here\n" if $hello->{version} != 1;
my $order = receive();

if ($order->{type} eq 'learn') {
    my $count = $hello->{knobs}{examples} // 2;
    tell_host(type => 'knob', name => 'examples', value => $count, choices => [0, 2, 4, 8]);
    my @examples = @{ $order->{examples} };
    my %labels = map { $_->{expected} => 1 } @examples;
    my @shown = grep { defined } @examples[0 .. $count - 1];
    # This answer comes back with every task, as `learned`.
    tell_host(type => 'answer', answer => { labels => [sort keys %labels], shown => \@shown });
    exit;
}

my ($labels, $shown) = @{ $order->{learned} }{qw(labels shown)};
my $prompt = join "\n\n",
    'Classify the text. Reply with one of these labels and nothing else: ' . join(', ', @$labels),
    (map { "Text: $_->{input}\nLabel: $_->{expected}" } @$shown),
    "Text: $order->{input}\nLabel:";
tell_host(type => 'call', request => { messages => [{ role => 'user', content => $prompt }], max_tokens => 16 });

my $reply = receive();
die "$reply->{error}\n" if exists $reply->{error};
my ($named) = grep { index(lc $reply->{text}, lc) >= 0 } sort { length $b <=> length $a } @$labels;
tell_host(type => 'answer', answer => $named // $reply->{text});
