from fixedvq.costs import operations

FrameWork = operations.FrameOperations
TrainingWork = operations.TrainingOperations
