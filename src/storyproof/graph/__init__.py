"""The graph: a projection of the stored runs, in an embedded database or in Neo4j."""
