mod brute;
mod corpus;
mod examples;
mod operators;
mod relations;
mod timed;
