from fixedvq.costs.counting import count_frame as count_frame
from fixedvq.costs.counting import count_training as count_training
