"""What an installation lacks, and the remedy."""
