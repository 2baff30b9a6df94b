"""The keys of stored arrays. Changing a value makes stored turns and models unreadable."""

# Of a sketch encoding. In trained parameters, SPATIAL and EMBEDDING hold the training means.
SPATIAL, EMBEDDING = "layout", "vector"
ORIENTATION_PROBABILITY, VALID_PROBABILITY = "facing", "meaning"
COLOR_HISTOGRAM, COLOR_CONFIDENCE = "colours", "colour_meant"
SUPPORT_VECTORS, DUAL_COEFFICIENTS = "supports", "alphas"
# Of trained parameters.
SPATIAL_TRANSFORM, EMBEDDING_TRANSFORM, HUBNESS = "layout_map", "vector_map", "hubs"
GENERATED_MEAN, GENERATED_WEIGHT, RANKS = "generated_layouts", "generated_weight", "ranks"
# Of a training checkpoint.
CONFIG, PRODUCT_IDS, COUNTS = "plan", "ids", "counts"
PARAMETERS_PREFIX, BUFFERS_PREFIX, GAN_PREFIX = "learned", "kept", "gan"
PRODUCT_INDEX, GENERATED, SAMPLES = "place", "generated", "samples"
# Of the GAN's weights and checkpoint. MODULES maps `nn.Module` attributes to their stored names.
GENERATOR_SHAPE, STEP_COUNT, OPTIMIZER_PREFIX = "shape", "steps", "adam"
MODULES = {"encoder": "downs", "decoder": "ups", "output_layer": "paint", "layers": "layers"}
