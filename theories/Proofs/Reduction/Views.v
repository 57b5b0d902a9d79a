(** * Summaries of several events under one valuation
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Ghosts Pairs GoalProof.
Import ListNotations.

(** The rest of the setting: summaries that cover the execution. *)
Class covered_run {run : clean_run} : Type := {
  o : proof_outline; summaries : list summary;
  is_allowed : allowed c L;
  is_covered : cover k c o L G summaries horizon }.

(** The valuation whose three copies of the symbols are [first], [second] and [third]. *)
Definition joint (first second third : valuation) : valuation := fun x =>
  match x with s~0~0 => first s | s~0~1 => second s | s~1~0 => third s | _ => 0%Z end%positive.

Lemma in_triangle (goals : summary -> summary -> list goal) (f g : summary -> summary) (all : list summary)
    (a b : summary) :
  In a all -> In b all ->
  incl (goals (f a) (g b)) (triangle goals (map f all) (map g all)) \/
  incl (goals (f b) (g a)) (triangle goals (map f all) (map g all)).
Proof.
  induction all as [|first rest IH]; [easy|]. intros in_a in_b.
  assert (row : forall s, In s (first :: rest) ->
           incl (goals (f first) (g s)) (triangle goals (map f (first :: rest)) (map g (first :: rest)))).
  { intros s listed wanted found. apply in_or_app. left. apply in_flat_map. exists (g s). auto using in_map. }
  destruct (in_a) as [<-|later_a]; [auto|]. destruct (in_b) as [<-|later_b]; [auto|].
  destruct (IH later_a later_b) as [found|found]; [left|right]; apply incl_appr, found.
Qed.

Lemma Forall_flat_map_in {A B : Type} {P : B -> Prop} {f : A -> list B} {xs : list A} {x : A} :
  Forall P (flat_map f xs) -> In x xs -> Forall P (f x).
Proof. rewrite Forall_flat_map, Forall_forall. auto. Qed.

Section Views.
Context {run : clean_run} {covered : covered_run}.

(** [describes], for a summary whose symbols may be renamed, and the peer's lane [p]. *)
Record shows (E : valuation) (s : summary) (p : Z) (i : nat) (t : thread) (l : label) : Prop := {
  shown_event : occurs G i t l;
  shown_position : map (fun n => eval L E (symbol s n)) [1; 2; 3; 4; 5; 6]%positive =
                   [thread_x t; thread_y t; thread_z t; block_x t; block_y t; block_z t];
  shown_peer : eval L E (symbol s peer) = p;
  shown_path : forall n, holds L E (path s n);
  shown_ghost : forall wanted value, lookup (ghosts s) wanted = Some value -> eval L E value = ghost o p t i wanted;
  shown_written : holds L E (symbol s written) ->
                  wrote_before G i t (eval L E (symbol s watched_allocation)) (eval L E (symbol s watched_offset));
  shown_query : option_map (map_query (eval L E)) (query_of s) = asks k o L t (state_at t i);
  shown_deed : deed_describes o L E t (state_at t i) (deed_of s) l }.

(** What [cover] yields for one event, for a watched [allocation] and [at_byte]. *)
Record sample (allocation at_byte : Z) (s : summary) (env : valuation) (p : Z) (i : nat) (t : thread) (l : label) :
  Prop := {
  sampled_event : occurs G i t l;
  sampled_summary : In s summaries;
  sampled_right : describes k c o L G s env i t l;
  sampled_choices : env peer = p /\ env watched_allocation = allocation /\ env watched_offset = at_byte }.

Lemma take_sample (allocation at_byte : Z) (u : thread) {i : nat} {t : thread} {l : label} :
  occurs G i t l -> noticeable l -> i <= horizon -> exists s env, sample allocation at_byte s env (lane L u) i t l.
Proof.
  intros happens seen early.
  destruct (is_covered i t l (lane L u) allocation at_byte early happens seen (lane_range L u))
    as (s & env & listed & right & choices).
  now exists s, env.
Qed.

Section Sample.
Context {allocation at_byte p : Z} {s : summary} {env : valuation} {i : nat} {t : thread} {l : label}.
Hypothesis sampled : sample allocation at_byte s env p i t l.

Lemma in_copies (names : positive -> term) : In (renamed names s) (copies summaries names).
Proof. apply in_map, sampled. Qed.

Lemma sample_shows (E : valuation) (names : positive -> term) :
  (forall x, eval L E (names x) = env x) -> shows E (renamed names s) p i t l.
Proof.
  intros renames. destruct sampled as [happens _ [position _ on_path right wrote asking does] [<- _]].
  assert (same : forall e, eval L E (substitute names Input e) = eval L env e).
  { intros e. rewrite eval_substitute by reflexivity. now apply eval_pointwise. }
  split; unfold holds; cbn [renamed symbol path ghosts query_of deed_of]; rewrite ?renames; auto.
  - rewrite <- position. now apply map_ext.
  - intros n. rewrite same. apply on_path.
  - intros wanted value found. specialize (right wanted). unfold lookup in *.
    induction (ghosts s) as [|[key e] rest IH]; [discriminate|]. cbn [map find fst snd] in *.
    destruct (slot_eqb key wanted); [|auto]. injection found as <-. rewrite same. now apply right.
  - etransitivity; [|exact asking]. destruct (query_of s); [|reflexivity]. unfold map_query. cbn. now rewrite !same.
  - destruct (deed_of s) as [|name kind mask terms|], l; try exact does; cbn [deed_describes].
    + now rewrite same.
    + rewrite map_map, (map_ext _ _ same). destruct mask; cbn [option_map]; now rewrite ?same.
Qed.

Lemma first_shows (second third : valuation) : shows (joint env second third) (renamed first_copy s) p i t l.
Proof. now apply sample_shows. Qed.

Lemma stranger_shows (first third : valuation) : shows (joint first env third) (renamed stranger_copy s) p i t l.
Proof. now apply sample_shows. Qed.

Context {q : Z} {a : summary} {first : valuation} {j : nat} {u : thread} {m : label}.
Hypothesis first_sampled : sample allocation at_byte a first q j u m.

Lemma neighbour_shows (third : valuation) :
  same_block u t = true -> shows (joint first env third) (renamed neighbour_copy s) p i t l.
Proof.
  intros (same_x & same_y & same_z)%same_block_iff. apply sample_shows.
  destruct sampled as [_ _ [[= _ _ _ at_x at_y at_z] _ _ _ _ _ _] (_ & its_allocation & its_offset)].
  destruct first_sampled as [_ _ [[= _ _ _ first_x first_y first_z] _ _ _ _ _ _]
    (_ & first_allocation & first_offset)].
  unfold watched_allocation, watched_offset in *. intros x.
  do 4 (destruct x as [x|x|]; try reflexivity; try (cbn; congruence)).
Qed.

Lemma later_shows (second : valuation) : u = t -> shows (joint first second env) (renamed later_copy s) p i t l.
Proof.
  intros same. apply sample_shows.
  destruct sampled as [_ _ [position _ _ _ _ _ _] _], first_sampled as [_ _ [first_position _ _ _ _ _ _] _].
  rewrite same, <- position in first_position. injection first_position as x1 x2 x3 x4 x5 x6. intros x.
  unfold later_copy. destruct (Pos.ltb_spec x 7) as [low|_]; [|reflexivity].
  assert (x = 1 \/ x = 2 \/ x = 3 \/ x = 4 \/ x = 5 \/ x = 6)%positive as cases by lia.
  now repeat destruct cases as [->|cases]; subst.
Qed.
End Sample.

(** ** The goals that two events face *)

Definition face (goals : summary -> summary -> list goal) (i : nat) (t : thread) (l : label) (j : nat) (u : thread)
    (m : label) : Prop :=
  exists E a b, shows E a (lane L u) i t l /\ shows E b (lane L t) j u m /\ Forall (valid L) (goals a b).

Definition copy_for (t u : thread) : positive -> term := if same_block t u then neighbour_copy else stranger_copy.

Lemma samples_face (goals : summary -> summary -> list goal) {a b : summary} {first second : valuation}
    {i j : nat} {t u : thread} {l m : label} :
  sample 0 0 a first (lane L u) i t l -> sample 0 0 b second (lane L t) j u m ->
  Forall (valid L) (goals (renamed first_copy a) (renamed (copy_for t u) b)) -> face goals i t l j u m.
Proof.
  intros at_i at_j proved. exists (joint first second first), (renamed first_copy a), (renamed (copy_for t u) b).
  split; [apply (first_shows at_i)|]. split; [|exact proved]. unfold copy_for.
  destruct (same_block t u) eqn:together; [now apply (neighbour_shows at_j at_i)|apply (stranger_shows at_j)].
Qed.

Section Faces.
Context (goals : summary -> summary -> list goal) {i j : nat} {t u : thread} {l m : label}.
Hypotheses (at_i : occurs G i t l) (at_j : occurs G j u m) (seen_i : noticeable l) (seen_j : noticeable m).
Hypotheses (i_early : i <= horizon) (j_early : j <= horizon).

Lemma square_faced :
  Forall (valid L) (square goals (copies summaries first_copy) (copies summaries (copy_for t u))) ->
  face goals i t l j u m.
Proof.
  intros proved. destruct (take_sample 0 0 u at_i seen_i i_early) as (a & first & a_sampled).
  destruct (take_sample 0 0 t at_j seen_j j_early) as (b & second & b_sampled).
  apply (samples_face goals a_sampled b_sampled).
  exact (Forall_flat_map_in (Forall_flat_map_in proved (in_copies a_sampled _)) (in_copies b_sampled _)).
Qed.

Lemma triangle_faced :
  Forall (valid L) (triangle goals (copies summaries first_copy) (copies summaries (copy_for t u))) ->
  face goals i t l j u m \/ face goals j u m i t l.
Proof.
  intros proved. destruct (take_sample 0 0 u at_i seen_i i_early) as (a & first & a_sampled).
  destruct (take_sample 0 0 t at_j seen_j j_early) as (b & second & b_sampled).
  destruct (in_triangle goals (renamed first_copy) (renamed (copy_for t u)) summaries a b) as [found|found];
    [apply a_sampled|apply b_sampled|left|right].
  - exact (samples_face goals a_sampled b_sampled (incl_Forall found proved)).
  - apply (samples_face goals b_sampled a_sampled).
    replace (copy_for u t) with (copy_for t u); [exact (incl_Forall found proved)|].
    unfold copy_for. now rewrite (eq_true_iff_eq _ _ (conj (same_block_sym t u) (same_block_sym u t))).
Qed.
End Faces.
End Views.

Arguments shown_event {run covered E s p i t l}.
Arguments shown_position {run covered E s p i t l}.
Arguments shown_peer {run covered E s p i t l}.
Arguments shown_path {run covered E s p i t l}.
Arguments shown_ghost {run covered E s p i t l} _ {wanted value}.
Arguments shown_written {run covered E s p i t l}.
Arguments shown_query {run covered E s p i t l}.
Arguments shown_deed {run covered E s p i t l}.
